-- Addresses and ranges, one a line, whose clicks on this workspace's links are not people's.
ALTER TABLE workspaces ADD COLUMN own_addresses TEXT;

-- Why a click counts among bots, if its user agent does not say.
ALTER TABLE clicks ADD COLUMN bot_reason TEXT;
-- Set where it is not the agent's: for such a click, or if the agent is read differently since it was first stored.
ALTER TABLE clicks ADD COLUMN own_platform_id BIGINT;

{replace click_log} AS
SELECT {time of clicks.at} AS time, links.code, clicks.country, referrers.host AS referrer, platforms.device,
       platforms.browser, platforms.os, agents.user_agent, clicks.is_bot, clicks.is_qr, clicks.is_unique,
       clicks.destination, clicks.bot_reason
FROM clicks
JOIN links ON links.id = clicks.link_id
JOIN agents ON agents.id = clicks.agent_id
JOIN platforms ON platforms.id = coalesce(clicks.own_platform_id, agents.platform_id)
LEFT JOIN referrers ON referrers.id = clicks.referrer_id;
