select
    id,
    name,
    hs_sku as sku,
    price::decimal(38, 4) as price,
    hs_cost_of_goods_sold::decimal(38, 4) as unit_cost,
    recurringbillingfrequency as billing_frequency,
    archived,
    created_at,
    updated_at
from {{ source('hubspot', 'products') }}
