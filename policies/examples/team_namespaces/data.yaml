team_namespaces:
  payments: [payments, payments-staging]
  search: [search]
