package health

func onePassword() []entry {
	return []entry{kinds("onepassword.com", "OnePasswordItem").by(decidedBy("Ready"))}
}
