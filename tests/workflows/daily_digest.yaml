description: Each customer's last day, at 08:00 their time
scope: tenant
inputs:                      # JSON Schema; the admin shows it as form fields
  type: object
  properties:
    tone: {type: string, enum: [plain, cheerful], default: plain}
fan_out:
  where: {digest_enabled: true}
  local_hour: 8
  window: 1d
  max_concurrent: 10
limits: {wall_clock: 5m, max_turns: 6, max_tool_calls_per_turn: 10, max_cost_usd: "0.20"}
steps:
  - id: orders
    sql:                     # output {rows, count}
      connection: shop
      query: select id, total from orders where customer = %(customer)s and placed_at >= %(start)s and placed_at < %(end)s
      params: {customer: "{{ tenant.key }}", start: "{{ window.start }}", end: "{{ window.end }}"}
  - id: tickets
    http:                    # output {status, json, text}; with paginate, {items, count}
      connection: helpdesk
      method: GET
      path: /tickets
      query: {since: "{{ window.start }}"}
      paginate: {items: page.json.tickets, next: page.json.next_url, max_pages: 20}
  - id: digest
    if: steps.orders.count > 0
    agent:                   # output {text, data}; `model` is the same without tools
      model: default
      instructions: Write a {{ inputs.tone }} digest.
      prompt: "Orders: {{ steps.orders.rows | tojson }}"
      tools: [billing-lookup]
      max_tokens: 800
  - id: send
    if: steps.orders.count > 0
    approval: {approvers: [finance@example.com], expires_after: 3d}
    deliver:
      connection: mail
      to: "{{ tenant.attributes.email }}"    # or a list
      subject: Your daily digest
      body: "{{ steps.digest.text }}"        # and optional html
      attachments:
        - {name: orders.csv, content: "{{ steps.orders.rows | csv }}"}
activity: steps.tickets.count > 0   # an empty result while this is true raises an alert
output: "{{ steps.digest.text }}"
