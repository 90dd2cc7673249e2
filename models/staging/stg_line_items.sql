select
    id,
    name,
    hs_product_id as product_id,
    quantity::decimal(38, 4) as quantity,
    price::decimal(38, 4) as price,
    discount::decimal(38, 4) as discount,
    amount::decimal(38, 4) as amount,
    hs_line_item_currency_code as currency,
    archived,
    created_at,
    updated_at
from {{ source('hubspot', 'line_items') }}
