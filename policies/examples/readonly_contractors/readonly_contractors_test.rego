package readonly_contractors_test

import data.toolgate

hidden(groups, needs) if {
	reasons := toolgate.hide with input as {"caller": {"groups": groups}} with toolgate.required_mode as needs
	"contractors may only read" in reasons
}

test_contractors_read if not hidden(["contractors"], "read")

test_no_other_group_lifts_a_contractor if {
	every needs in ["standard", "full", "admin"] {
		hidden(["platform", "contractors"], needs)
	}
}

test_staff_are_left_alone if not hidden(["platform"], "admin")
