# Joins two CSV files by a column.
function: ../plugins/join
input:
  users: {path: data/users.csv, format: csv}
  orders: {path: data/orders.csv, format: csv}
output: out/join
output_format: csv
