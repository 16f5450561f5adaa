package toolgate

attachment_folder := "/srv/attachments"

# METADATA
# description: The server uploads any file that it can read, so its tools may name files in one folder only.
# entrypoint: true
deny contains $"pass a plain path below {attachment_folder}/" if {
	input.server == "freshservice"
	input.kind == "tool"
	some path in named_files
	not in_attachment_folder(path)
}

# An upload with no file_path yields null, which is in no folder.
named_files contains object.get(input.arguments, "file_path", null) if glob.match("add_*_attachment", null, input.name)

# Going by the argument's name also covers find_file, and tools that the server adds later.
named_files contains path if {
	some key, value in input.arguments
	regex.match(`(?i)(^|_)(file|filename|filepath|path|dir|directory)s?$`, key)
	some path in as_paths(value)
}

as_paths(value) := value if is_array(value)

as_paths(value) := [value] if not type_name(value) in {"array", "null"}

in_attachment_folder(path) if {
	is_string(path)
	startswith($"{path}/", $"{attachment_folder}/")
	regex.match(`^[\pL\pN ._()/-]+$`, path)

	# find_file trims spaces, so ".. " climbs too.
	not regex.match(`/\.\. *(/|$)`, path)
}
