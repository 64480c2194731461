package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/syncline-io/syncline/sync/render/git"
)

const registryScheme = "oci://"

// dockerConfig returns the file with the logins for registries, or "" if there is none.
func (s *session) dockerConfig() (string, error) {
	if given := s.flags.credentials.registryConfig; given != "" {
		if _, err := os.Stat(given); err != nil {
			return "", fmt.Errorf("the file of --registry-config %w", unreadable(err))
		}
		return given, nil
	}
	dir := s.env.getenv("DOCKER_CONFIG")
	if home := s.env.getenv("HOME"); dir == "" && home != "" {
		dir = filepath.Join(home, ".docker")
	}
	if file := filepath.Join(dir, "config.json"); dir != "" && isRegular(file) {
		return file, nil
	}
	return "", nil
}

// addDockerLogin looks up a registry in Docker's config file, which may name a credential helper for it.
func (s *session) addDockerLogin(ctx context.Context, site string, options *git.RepositoryOptions) error {
	file, err := s.dockerConfig()
	if file == "" {
		return err
	}
	// The errors of package credentials may quote a login, so they are not passed on.
	store, err := credentials.NewStore(file, credentials.StoreOptions{})
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%s %w", file, unreadable(err))
	} else if err != nil {
		return fmt.Errorf("%s is not a config file of Docker", file)
	}
	host := strings.TrimPrefix(site, registryScheme)
	login, err := store.Get(ctx, credentials.ServerAddressFromRegistry(host))
	if lacksHelper(err) {
		s.helperWarning.Do(func() {
			s.console.warn(file + " names a credential helper that is not installed, so its logins are not used: install it, or name another file by --registry-config")
		})
	} else if err != nil {
		return fmt.Errorf("%s: the login for %s is malformed, or its credential helper has failed: log in again, or name another file by --registry-config", file, host)
	}
	options.Username, options.Password = login.Username, login.Password
	options.Token, options.IdentityToken = login.AccessToken, login.RefreshToken
	return nil
}

// lacksHelper reports whether a credential helper's program was not found. For Docker Desktop's, ORAS says so only in words.
func lacksHelper(err error) bool {
	return errors.Is(err, exec.ErrNotFound) || err != nil && strings.Contains(err.Error(), "Docker Desktop seems not running")
}
