package health

// catalogKToZ lists the projects whose API groups sort from k to z.
func catalogKToZ() []entry {
	return nil
}
