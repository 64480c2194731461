package controlplane

import "testing"

// Another starts one more control plane for the length of a test, and returns its administrator. It has no stand-ins,
// so no pod runs there.
func Another(t testing.TB) *User {
	t.Helper()
	assets, err := findAssets()
	if err != nil {
		t.Fatal(err)
	}
	k, err := startKeeper(assets)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := k.stop(); err != nil {
			t.Error(err)
		}
	})
	admin, err := newUser(k.installation, k.adminKubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	return admin
}
