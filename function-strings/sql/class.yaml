contentType: application/sql
