models:
  - name: stg_products
    description: One row per product in the library.
    columns:
      - name: id
        data_tests: [not_null, unique]
