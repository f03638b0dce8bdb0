site_name: jaxfield
site_dir: build/site
exclude_docs: "*.py"
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/examples_hook.py]
            filters: public
            inherited_members: true
            show_root_heading: true
            show_source: false
