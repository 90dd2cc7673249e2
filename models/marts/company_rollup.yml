models:
  - name: company_rollup
    description: One row per company that is not deleted. Each contact, deal and ticket counts for one company at most.
    columns:
      - name: company_id
        data_tests: [not_null, unique]
      - name: contacts
        description: Contacts whose primary company it is.
      - name: won_amount
        description: In the account's currency. Deals without a company are in no row.
        data_tests: [not_null]
