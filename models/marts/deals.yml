models:
  - name: deals
    description: One row per deal, with its pipeline, stage and owner by name.
    columns:
      - name: id
        data_tests: [not_null, unique]
      - name: home_amount
        description: The amount in the account's currency. Add this one up.
      - name: status
        data_tests:
          - accepted_values:
              arguments:
                values: [open, won, lost]
