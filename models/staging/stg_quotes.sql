select
    id,
    hs_title as title,
    hs_status as status,
    hs_quote_amount::decimal(38, 4) as amount,
    hs_currency as currency,
    hs_expiration_date as expires_at,
    hubspot_owner_id as owner_id,
    archived,
    created_at,
    updated_at
from {{ source('hubspot', 'quotes') }}
