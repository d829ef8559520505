kind: budget
key: morning-cap
scope: schedule
subject: morning
period: month
limit_usd: 12.50
---
kind: schedule
key: morning
name: Morning brief
workflow: brief
version: latest
cron: 0 9 * * mon-fri
timezone: america/toronto
calendar: office
acts_as: kim
enabled: true
---
kind: workflow
key: brief
definition:
  steps:
    - id: orders
      http: {connection: shop, path: /orders}
---
kind: connection
key: shop
type: http
config: {url: {env: SHOP_URL}, auth: bearer}
secret: {env: SHOP_TOKEN}
---
kind: connection
key: provider
type: model
config: {provider: openai, url: "http://127.0.0.1:9/v1"}
---
kind: model
key: default
connection: provider
name: small
input_usd_per_million: 0.15
output_usd_per_million: "0.60"
---
kind: calendar
key: office
weekend: [saturday, sunday]
dates: [2027-12-24]
---
kind: alert_channel
key: on-call
type: email
config: {host: 127.0.0.1, from: synapse@example.com}
to: [ops@example.com]
---
- {kind: end_user, key: kim, tenant: north, cost_center: sales}
- {kind: tenant, key: north, name: Nørth & Söns, attributes: {zip: "02134", since: 2020-01-01, digest: true}}
- {kind: cost_center, key: sales}
