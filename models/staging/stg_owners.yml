models:
  - name: stg_owners
    description: One row per owner. Deactivated ones are archived.
    columns:
      - name: id
        data_tests: [not_null, unique]
