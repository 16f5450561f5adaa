package toolgate

# METADATA
# entrypoint: true
deny contains "a commit or push must wait for the change window; edits stay in the candidate config" if {
	input.server == "panos"
	input.name in {"commit", "panorama_commit", "panorama_push_to_devices"}
	not in_change_window
}

in_change_window if {
	now := [time.now_ns(), data.change_window.zone]
	time.weekday(now) in data.change_window.days
	[hour, _, _] := time.clock(now)
	hour >= data.change_window.from_hour
	hour < data.change_window.to_hour
}
