contentType: application/json
separator: ","
