package policy_test

import data.toolgate

uploads := ["add_ticket_attachment", "add_note_attachment", "add_reply_attachment"]

outside := [
	"/srv/private/a", "/srv/attachments-old/a", "srv/attachments/a", "/srv/attachments/../a", "/srv/attachments/.. ",
	"/srv/attachments/%2e%2e/a", `/srv/attachments/..\a`, "/srv/attachments/a\n", "", 1, true, {},
]

refused(name, arguments) if {
	reasons := toolgate.deny with input as {"server": "freshservice", "kind": "tool", "name": name, "arguments": arguments}
	"pass a plain path below /srv/attachments/" in reasons
}

test_files_in_the_folder_may_be_attached if {
	every name in uploads {
		not refused(name, {"ticket_id": 1, "file_path": "/srv/attachments/2027/Résumé (v1..v2).pdf"})
	}
}

test_other_files_may_not if {
	every name in uploads {
		every path in outside {
			refused(name, {"file_path": path})
		}
	}
}

test_an_upload_must_name_one_file if {
	every arguments in [{}, {"file_path": null}, {"file_path": []}, {"file_path": ["/srv/attachments/a"]}] {
		refused("add_ticket_attachment", arguments)
	}
}

test_a_search_stays_in_the_folder if {
	not refused("find_file", {"query": "a"})
	not refused("find_file", {"query": "a", "search_paths": null})
	not refused("find_file", {"query": "a", "search_paths": ["/srv/attachments", "/srv/attachments/2027"]})
	every path in outside {
		refused("find_file", {"search_paths": ["/srv/attachments", path]})
	}
}

test_a_later_tool_is_covered if refused("import_assets", {"csv_file": "/srv/private/a"})

test_calls_that_name_no_file_are_left_alone if {
	not refused("get_tickets", {})
	not refused("delete_ticket_attachment", {"ticket_id": 1, "attachment_id": 2})
}
