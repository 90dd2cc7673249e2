models:
  - name: stg_property_options
    description: One row per choice of an enumeration, with its label. A removed one stays, archived.
    data_tests:
      - dbt_utils.unique_combination_of_columns:
          arguments:
            combination_of_columns: [object, property, value]
