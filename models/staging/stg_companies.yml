models:
  - name: stg_companies
    description: One row per company.
    columns:
      - name: id
        data_tests: [not_null, unique]
