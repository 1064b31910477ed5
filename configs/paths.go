package configs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const s3Scheme = "s3://"

var urlScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)

func isS3(path string) bool { return strings.HasPrefix(path, s3Scheme) }

// expand checks a path or URL, and replaces a leading ~ by the home folder.
func expand(path string) (string, error) {
	if scheme := urlScheme.FindString(path); scheme != "" {
		rest := path[len(scheme):]
		switch {
		case !strings.EqualFold(scheme, s3Scheme):
			return "", errors.New("is neither a local path nor an s3:// URL")
		case rest == "" || rest[0] == '/':
			return "", errors.New("names no bucket; write s3://BUCKET/PREFIX")
		}
		return s3Scheme + rest, nil
	}
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, checkText(path)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("cannot be expanded: %w", err)
	}
	return home + path[1:], nil
}

// absolute cleans an expanded path or URL. A relative path starts at base.
func absolute(base, path string) string {
	switch {
	case isS3(path):
		return strings.TrimRight(path, "/")
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// pattern is a path, glob or URL that stays relative.
var pattern = scalar("PATH", jsonschema.Schema{Types: scalarTypes, MinLength: new(1)}, expand)

// location is an absolute path or a URL.
var location = kind[string]{pattern.form, func(v value) string { return absolute(v.from.base, pattern.parse(v)) }}

var localPath = kind[string]{pattern.form, func(v value) string {
	path := location.parse(v)
	if isS3(path) {
		v.fail("must be on this machine, not in S3")
	}
	return path
}}

// holds reports whether path is folder or lies under it. Both are clean.
func holds(folder, path string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	for head := path; head != "/"; head = filepath.Dir(head) {
		if resolved, err := filepath.EvalSymlinks(head); err == nil {
			return filepath.Join(resolved, path[len(head):])
		}
	}
	return path
}
