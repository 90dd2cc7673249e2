with

tickets as (
    select * from {{ ref('stg_tickets') }} where not archived
),

stages as (
    select stage_id, bool_or(is_closed) as is_closed
    from {{ ref('stg_ticket_pipelines') }}
    group by stage_id
),

-- Each ticket begins open. From then on its stages say whether it is, so a reopened one returns to the backlog.
states as (
    select id as ticket_id, created_at as since, null::timestamptz as changed_at, true as is_open
    from tickets

    union all

    select tickets.id, greatest(changes.changed_at, tickets.created_at), changes.changed_at, stages.is_closed is not true
    from {{ ref('stg_ticket_stage_changes') }} as changes
    inner join tickets on tickets.id = changes.ticket_id
    left join stages on stages.stage_id = changes.stage_id
),

steps as (
    select
        since::date as day,
        is_open,
        lag(is_open) over (partition by ticket_id order by changed_at nulls first) as was_open
    from states
),

flows as (
    select
        day,
        count(*) filter (where was_open is null) as opened,
        count(*) filter (where is_open and not was_open) as reopened,
        count(*) filter (where was_open and not is_open) as closed
    from steps
    group by day
),

-- Every day up to today, so that a quiet one has a row too.
calendar as (
    select unnest(generate_series(min(day), greatest(max(day), current_date), interval 1 day))::date as day
    from flows
),

days as (
    select
        day,
        coalesce(flows.opened, 0) as opened,
        coalesce(flows.reopened, 0) as reopened,
        coalesce(flows.closed, 0) as closed
    from calendar
    left join flows using (day)
)

select *, (sum(opened + reopened - closed) over (order by day))::bigint as backlog
from days
