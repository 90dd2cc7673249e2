-- HubSpot gives a row for each type of a link, so a primary company comes twice.
select
    from_id as deal_id,
    to_id as company_id,
    bool_or(category = 'HUBSPOT_DEFINED' and type_id = 5) as is_primary
from {{ source('hubspot', 'deals__companies') }}
group by deal_id, company_id
