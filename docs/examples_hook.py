"""A griffe extension that fences each docstring's example, so that MkDocs shows it as code."""

import re

import griffe


class FenceExamples(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            obj.docstring.value = re.sub(
                r"(?ms)^>>>.*", r"```pycon\n\g<0>\n```", obj.docstring.value
            )
