-- HubSpot gives a row for each type of a link, so a primary company comes twice.
select
    from_id as ticket_id,
    to_id as company_id,
    bool_or(category = 'HUBSPOT_DEFINED' and type_id = 26) as is_primary
from {{ source('hubspot', 'tickets__companies') }}
group by ticket_id, company_id
