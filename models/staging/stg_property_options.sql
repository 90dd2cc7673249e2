select
    object,
    property,
    value,
    label,
    display_order,
    hidden,
    archived
from {{ source('hubspot', 'property_options') }}
