select
    id,
    email,
    firstname as first_name,
    lastname as last_name,
    phone,
    jobtitle as job_title,
    company as company_name,
    city,
    country,
    lifecyclestage as lifecycle_stage,
    hs_lead_status as lead_status,
    associatedcompanyid as company_id,
    hubspot_owner_id as owner_id,
    archived,
    created_at,
    updated_at
from {{ source('hubspot', 'contacts') }}
