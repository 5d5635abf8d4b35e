package artifacts

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/logs"
)

// SealFile lists the digest of every other file of a finished arm. sha256sum -c reads it in the arm's directory.
const SealFile = "SHA256SUMS"

const digestPrefix = "sha256:"

// Digest is the form in which result.json has the digest of a file's content.
func Digest(content []byte) string { return fmt.Sprintf("%s%x", digestPrefix, sha256.Sum256(content)) }

func digestOf(files fs.FS, name string) (string, error) {
	file, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%s%x", digestPrefix, hash.Sum(nil)), err
}

// sha256sum writes these characters of a name so, and then begins the line with a backslash.
var (
	escapeName   = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)
	unescapeName = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r")
)

// Seal writes the SealFile of an arm's directory, in place of any earlier one, and returns its digest for Arm.Seal.
func (d Dir) Seal() (digest string, err error) {
	files := os.DirFS(string(d))
	var list []byte
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == SealFile {
			return err
		}
		if !entry.Type().IsRegular() {
			return fmt.Errorf("%s is not a regular file", name)
		}
		digest, err := digestOf(files, name)
		escaped := escapeName.Replace(name)
		if escaped != name {
			list = append(list, '\\')
		}
		list = fmt.Appendf(list, "%s  %s\n", strings.TrimPrefix(digest, digestPrefix), escaped)
		return err
	})
	if err == nil {
		// Redaction would take some names for tokens. A list that a kill cuts short has no digest in result.json yet.
		err = os.WriteFile(filepath.Join(string(d), SealFile), list, 0o644)
	}
	if err != nil {
		return "", fmt.Errorf("sealing %s: %w", d, err)
	}
	return Digest(list), nil
}

// Damage is a file that is not as the run left it.
type Damage struct {
	// File is relative to result.json, and Problem goes on from its name, as in "is missing".
	File, Problem string
}

func (d Damage) String() string { return d.File + " " + d.Problem }

// maxSeal has room for some 200,000 files.
const maxSeal = 32 << 20

// Verify compares an arm of a result directory with its seal, which should have the given digest.
func Verify(result fs.FS, arm, seal string) (damage []Damage) {
	sealed, err := readSeal(result, arm, seal)
	if err != nil {
		return []Damage{{arm + "/" + SealFile, problemOf(err)}}
	}
	// The walk reports its errors as damage, and goes on.
	_ = fs.WalkDir(result, arm, func(name string, entry fs.DirEntry, err error) error {
		want, listed := sealed[name]
		switch {
		case err != nil:
		case entry.IsDir() && !listed, name == arm+"/"+SealFile:
			return nil
		case !listed:
			err = errAdded
		case !entry.Type().IsRegular():
			err = errChanged
		default:
			var got string
			if got, err = digestOf(result, name); err == nil && got != want {
				err = errChanged
			}
		}
		if delete(sealed, name); err != nil {
			damage = append(damage, Damage{name, problemOf(err)})
		}
		return nil
	})
	for _, name := range slices.Sorted(maps.Keys(sealed)) {
		damage = append(damage, Damage{name, problemOf(fs.ErrNotExist)})
	}
	return damage
}

var (
	errAdded   = errors.New("was added after the arm was sealed")
	errChanged = errors.New("was cut short or changed after the arm was sealed")
)

func problemOf(err error) string {
	switch {
	case errors.Is(err, errAdded), errors.Is(err, errChanged):
		return err.Error()
	case errors.Is(err, fs.ErrNotExist):
		return "is missing"
	}
	return "cannot be read: " + err.Error()
}

// readSeal maps each file, by its path from result.json, to its digest.
func readSeal(result fs.FS, arm, seal string) (map[string]string, error) {
	list, err := logs.ReadFile(result, arm+"/"+SealFile, maxSeal)
	if err != nil {
		return nil, err
	}
	if Digest(list) != seal {
		return nil, errChanged
	}
	sealed := map[string]string{}
	for line := range strings.Lines(string(list)) {
		sum, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		sealed[arm+"/"+unescapeName.Replace(name)] = digestPrefix + strings.TrimPrefix(sum, `\`)
	}
	return sealed, nil
}
