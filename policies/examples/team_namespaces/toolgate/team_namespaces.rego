package toolgate

deny contains "pass a namespace of one of your own teams" if {
	input.server == "kubernetes"
	input.kind == "tool"
	not in_own_namespace
}

in_own_namespace if {
	some group in input.caller.groups
	input.arguments.namespace in data.team_namespaces[group]
}
