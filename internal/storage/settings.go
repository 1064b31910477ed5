package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

const amazonEndpoint = "https://s3.amazonaws.com"

var errNoCredentials = errors.New("no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")

// settings is what the AWS variables and shared files say.
type settings struct {
	endpoint *url.URL
	// region is empty if each bucket must be asked for its own.
	region      string
	credentials *credentials.Credentials
}

func loadSettings() (settings, error) {
	profile, err := loadProfile()
	if err != nil {
		return settings{}, err
	}
	custom := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile.endpoint)
	var s settings
	if s.endpoint, err = parseEndpoint(cmp.Or(custom, amazonEndpoint)); err != nil {
		return settings{}, err
	}
	region := cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile.region)
	// In Amazon's main partition a job's buckets may be in any regions.
	if custom != "" || strings.HasPrefix(region, "cn-") || strings.HasPrefix(region, "us-gov-") {
		s.region = region
	}
	s.credentials, err = findCredentials(profile)
	return s, err
}

func parseEndpoint(text string) (*url.URL, error) {
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, fmt.Errorf("the S3 endpoint %q must look like https://host or http://host:port", text)
	}
	return endpoint, nil
}

// profile holds the keys of the shared config file that the S3 client does not read.
type profile struct {
	name, region, endpoint string
	assumesRole            bool
}

func loadProfile() (profile, error) {
	p := profile{name: cmp.Or(os.Getenv("AWS_PROFILE"), "default")}
	home, _ := os.UserHomeDir()
	path := cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config"))
	file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true}, path)
	if isAbsent(err) || errors.Is(err, fs.ErrPermission) && os.Getenv("AWS_CONFIG_FILE") == "" {
		return p, nil
	}
	if err != nil {
		return p, fmt.Errorf("read %s: %w", path, err)
	}
	section, err := file.GetSection("profile " + p.name)
	if err != nil {
		section = file.Section(p.name)
	}
	p.region, p.endpoint = section.Key("region").String(), section.Key("endpoint_url").String()
	p.assumesRole = section.HasKey("role_arn")
	for _, line := range file.Section("services " + section.Key("services").String()).Key("s3").NestedValues() {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "endpoint_url" {
			p.endpoint = strings.TrimSpace(value)
		}
	}
	return p, nil
}

// findCredentials takes the first source that is set up. One that is set up
// and fails is an error, since the next would act as somebody else.
func findCredentials(profile profile) (*credentials.Credentials, error) {
	if id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"); id != "" && secret != "" {
		return credentials.NewStaticV4(id, secret, os.Getenv("AWS_SESSION_TOKEN")), nil
	} else if id != "" || secret != "" {
		return nil, errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set: set both")
	}
	if profile.assumesRole {
		return nil, fmt.Errorf("the AWS profile %q assumes a role, which mrctl cannot do: "+
			`run eval "$(aws configure export-credentials --format env)" first`, profile.name)
	}
	shared := credentials.NewFileAWSCredentials("", profile.name)
	value, err := shared.GetWithContext(nil)
	switch {
	case err == nil && value.AccessKeyID != "" && value.Expiration.IsZero():
		// The client would take them for expired, and run a credential_process for every request.
		return credentials.NewStaticV4(value.AccessKeyID, value.SecretAccessKey, value.SessionToken), nil
	case err == nil && value.AccessKeyID != "":
		return shared, nil
	case err == nil && os.Getenv("AWS_PROFILE") != "":
		return nil, fmt.Errorf("the AWS profile %q has no credentials", profile.name)
	case err != nil && (os.Getenv("AWS_PROFILE") != "" || !isUnset(err)):
		return nil, fmt.Errorf("the AWS profile %q: %w", profile.name, err)
	case strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true"):
		return nil, errNoCredentials
	}
	return roleCredentials()
}

// isUnset reports whether err says only that there is no shared file, or no such profile in it.
func isUnset(err error) bool {
	// The client wraps the error about a missing SSO token, and one about a credential_process is not from open.
	if file, ok := err.(*fs.PathError); ok { //nolint:errorlint // See above.
		return file.Op == "open" && (isAbsent(err) || errors.Is(err, fs.ErrPermission))
	}
	return strings.HasSuffix(err.Error(), "does not exist") || strings.HasSuffix(err.Error(), "is not defined")
}

// roleCredentials asks for the role of the web identity, the container or the instance.
func roleCredentials() (*credentials.Credentials, error) {
	// Outside a cloud nothing answers, and the user is waiting to hear so.
	transport := &http.Transport{DialContext: (&net.Dialer{Timeout: 2 * time.Second}).DialContext}
	if os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "" {
		transport.Proxy = http.ProxyFromEnvironment
	}
	role := credentials.New(&credentials.IAM{Client: &http.Client{Transport: transport, Timeout: 15 * time.Second}})
	if _, err := role.GetWithContext(nil); err != nil {
		return nil, fmt.Errorf("%w (asking for a role failed: %w)", errNoCredentials, err)
	}
	return role, nil
}
