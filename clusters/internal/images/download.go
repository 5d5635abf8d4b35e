package images

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/relapse/relapse/internal/release"
)

// downloadHost leaves out the credentials that a mirror's address may have.
func (s Source) downloadHost() string {
	site, err := url.Parse(s.downloads)
	if err != nil {
		return "RELAPSE_DOWNLOAD_MIRROR"
	}
	return site.Host
}

// get fetches one of the official files of a release, or of a commit that upstream's CI has built.
func (s Source) get(ctx context.Context, version release.Version, file string, read func(io.Reader) error) error {
	channel := "release"
	if strings.Contains(version.Suffix, "+") {
		channel = "ci"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.Join([]string{s.downloads, channel, version.String(), "bin", platform.String(), file}, "/"), nil)
	if err != nil || request.URL.Host == "" {
		return errors.New("RELAPSE_DOWNLOAD_MIRROR is no address such as https://dl.k8s.io")
	}
	// The client's errors would show a token that stands in the user's place.
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
		request.URL.User = nil
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return &refusal{response.StatusCode, request.URL.Host + request.URL.Path}
	}
	return read(response.Body)
}

type refusal struct {
	status int
	of     string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("%s: %d %s", r.of, r.status, http.StatusText(r.status))
}

// official is nil if the release can be downloaded.
func (s Source) official(ctx context.Context, version release.Version) error {
	return s.ask(ctx, s.downloadHost(), func(ctx context.Context) error {
		return s.get(ctx, version, "kubeadm.sha256", func(io.Reader) error { return nil })
	})
}

func (s Source) download(ctx context.Context, version release.Version, dir string) error {
	for _, program := range release.Programs() {
		var sum string
		err := s.get(ctx, version, program+".sha256", func(text io.Reader) error {
			_, err := fmt.Fscanf(text, "%64s", &sum)
			return err
		})
		if err == nil {
			err = s.get(ctx, version, program, func(content io.Reader) error {
				return writeChecked(filepath.Join(dir, program), content, "sha256:"+sum)
			})
		}
		if err != nil {
			return fmt.Errorf("downloading %s: %w", program, err)
		}
	}
	return nil
}

func writeChecked(name string, content io.Reader, want string) error {
	if err := writeProgram(name, content); err != nil {
		return err
	}
	got, err := release.Digest(name)
	if err == nil && got != want {
		return fmt.Errorf("%s has the digest %s, and should have %s", filepath.Base(name), got, want)
	}
	return err
}

func writeProgram(name string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
