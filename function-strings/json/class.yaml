contentType: application/json
