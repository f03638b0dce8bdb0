"""A STARK's options."""

from __future__ import annotations

import dataclasses
import json
from typing import Any

from jaxfield import fri, poseidon2
from jaxfield.arrays.field import BUILTIN, Field
from jaxfield.fri.layout import checked_challenge_field, checked_option
from jaxfield.poseidon2.parameters import PRESETS
from jaxfield.runtime.sizes import count

SALT_SIZE = 4
_FORMAT = {"format": "jaxfield-stark-config", "version": 1}


@dataclasses.dataclass(frozen=True)
class Config:
    """The hash, whether proofs hide the trace, and FRI's options under Plonky3's names.

    An option that is None is chosen for each statement: the blow-up to suit the degree, and the
    rest to give 100 conjectured bits. A proof's `config` has the choices.

    >>> jf.stark.Config(jf.poseidon2.PLONKY3_BABYBEAR, zero_knowledge=True).challenge_field
    BabyBear4
    """

    params: poseidon2.Parameters
    _: dataclasses.KW_ONLY
    zero_knowledge: bool
    challenge_field: Field = None  # type: ignore[assignment]
    log_blowup: int | None = None
    num_queries: int | None = None
    max_log_arity: int = 3
    log_final_poly_len: int = 0
    cap_height: int = 0
    query_proof_of_work_bits: int = 16
    commit_proof_of_work_bits: int | None = None
    batch_proof_of_work_bits: int | None = None
    ood_proof_of_work_bits: int | None = None
    lookup_proof_of_work_bits: int | None = None
    num_random_codewords: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.zero_knowledge, bool):
            raise TypeError(f"zero_knowledge must be True or False, got {self.zero_knowledge!r}")
        field = checked_challenge_field(self.params, self.challenge_field)
        masks = field.degree if self.num_random_codewords is None else self.num_random_codewords
        if count("num_random_codewords", masks, 64) < field.degree:
            raise ValueError(f"num_random_codewords must be at least {field.degree}")
        vars(self).update(challenge_field=field, num_random_codewords=int(masks))
        for option in dataclasses.fields(self)[3:-1]:
            if (value := getattr(self, option.name)) is not None or option.default is not None:
                vars(self)[option.name] = checked_option(option.name, value)

    @property
    def _masks(self) -> int:
        """The random columns that each matrix gains."""
        return self.zero_knowledge * (self.num_random_codewords or 0)

    @property
    def _fri(self) -> fri.Parameters:
        names = (x.name for x in dataclasses.fields(fri.Parameters)[1:-1])
        options = {name: getattr(self, name) or 0 for name in names} | {
            "num_queries": self.num_queries or 1
        }
        return fri.Parameters(self.params, salt_size=SALT_SIZE * self.zero_knowledge, **options)  # type: ignore[arg-type]

    def to_json(self) -> str:
        """For `from_json`. A Poseidon2 set of your own is written out in full.

        >>> config = jf.stark.Config(jf.poseidon2.PLONKY3_BABYBEAR, zero_knowledge=False)
        >>> jf.stark.Config.from_json(config.to_json()) == config
        True
        """
        options = {x.name: getattr(self, x.name) for x in dataclasses.fields(self)}
        if PRESETS.get(self.params.name) != self.params:
            options["params"] = self.params._constants
        return json.dumps(_FORMAT | options, default=lambda x: x.name)

    @classmethod
    def from_json(cls, text: str | bytes) -> Config:
        """Raises `ValueError` for a document that is malformed.

        >>> config = jf.stark.Config(jf.poseidon2.PLONKY3_BABYBEAR, zero_knowledge=False)
        >>> jf.stark.Config.from_json(config.to_json()).params
        PLONKY3_BABYBEAR
        """
        try:
            options: dict[str, Any] = json.loads(text)
            if {key: options.pop(key) for key in _FORMAT} != _FORMAT:
                raise ValueError(f"it must start with {_FORMAT}")
            given = options.pop("params")
            params = (
                PRESETS[given]
                if isinstance(given, str)
                else poseidon2.Parameters(**given | {"field": BUILTIN[given["field"]]})
            )
            options["challenge_field"] = BUILTIN[options["challenge_field"]]
            return cls(params, **options)
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            raise ValueError(f"this is no valid STARK configuration: {error!r}") from None
