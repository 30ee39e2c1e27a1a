contentType: application/xml
