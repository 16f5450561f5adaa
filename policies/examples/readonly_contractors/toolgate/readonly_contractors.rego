package toolgate

hide contains "contractors may only read" if {
	"contractors" in input.caller.groups
	required_mode != "read"
}
