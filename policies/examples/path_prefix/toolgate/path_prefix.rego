package toolgate

deny contains "pass a plain path below /srv/shared/" if {
	input.server == "files"
	input.kind == "tool"
	not in_shared_folder
}

in_shared_folder if {
	path := input.arguments.path
	is_string(path)
	startswith(path, "/srv/shared/")
	regex.match(`^[A-Za-z0-9._/-]+$`, path)
	not ".." in split(path, "/")
}
