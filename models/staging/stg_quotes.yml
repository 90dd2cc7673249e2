models:
  - name: stg_quotes
    description: One row per quote.
    columns:
      - name: id
        data_tests: [not_null, unique]
