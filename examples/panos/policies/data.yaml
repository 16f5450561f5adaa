# When a commit or a push may start: on these days, from the first hour up to the second (0 to 24).
change_window:
  days: [Tuesday, Thursday]
  from_hour: 20
  to_hour: 23
  zone: UTC
