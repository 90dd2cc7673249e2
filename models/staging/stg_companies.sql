select
    id,
    name,
    domain,
    industry,
    city,
    country,
    lifecyclestage as lifecycle_stage,
    annualrevenue::decimal(38, 4) as annual_revenue,
    numberofemployees as employees,
    hubspot_owner_id as owner_id,
    archived,
    created_at,
    updated_at
from {{ source('hubspot', 'companies') }}
