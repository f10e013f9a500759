opens: "09:00"
closed: [2041-01-01]
