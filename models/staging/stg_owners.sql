select
    id,
    email,
    first_name,
    last_name,
    nullif(concat_ws(' ', first_name, last_name), '') as full_name,
    user_id,
    type,
    archived,
    created_at,
    updated_at
from {{ source('hubspot', 'owners') }}
