extends: json
