models:
  - name: stg_line_items
    description: One row per line item of a deal or quote.
    columns:
      - name: id
        data_tests: [not_null, unique]
