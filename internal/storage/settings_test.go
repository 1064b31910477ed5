package storage

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const sharedConfig = `
[default]
region = eu-west-1
[profile lab]
region = lab-1
endpoint_url = http://lab.invalid:9000
[profile nested]
services = mine
aws_access_key_id = nested-id
aws_secret_access_key = secret
s3 =
  max_concurrent_requests = 5
[services mine]
s3 =
  endpoint_url = https://nested.invalid
[profile role]
role_arn = arn:aws:iam::1:role/x
`

func TestSettings(t *testing.T) {
	dir := t.TempDir()
	config := put(t, Local{}, Join(dir, "config"), sharedConfig).Address
	keys := put(t, Local{}, Join(dir, "credentials"), "[lab]\naws_access_key_id = lab-id\naws_secret_access_key = secret\n").Address
	loggedOut := put(t, Local{}, Join(dir, "sso"), "[default]\nsso_role_name = r\nsso_account_id = 1\nsso_start_url = https://sso.invalid\n").Address
	noHelper := put(t, Local{}, Join(dir, "process"), "[default]\ncredential_process = /absent/helper get\n").Address
	const static = "AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=secret "
	for variables, want := range map[string]string{
		static:                           "https://s3.amazonaws.com [] id",
		static + "AWS_REGION=cn-north-1": "https://s3.amazonaws.com [cn-north-1] id",
		static + "AWS_ENDPOINT_URL=http://a.invalid AWS_ENDPOINT_URL_S3=http://b.invalid": "http://b.invalid [eu-west-1] id",
		static + "AWS_ENDPOINT_URL=a.invalid:9000":                                        "must look like https://host",
		static + "AWS_PROFILE=lab AWS_REGION=other":                                       "http://lab.invalid:9000 [other] id",

		"AWS_PROFILE=lab":      "http://lab.invalid:9000 [lab-1] lab-id",
		"AWS_PROFILE=nested":   "https://nested.invalid [] nested-id",
		"AWS_PROFILE=role":     "assumes a role",
		"AWS_PROFILE=typo":     `profile "typo"`,
		"AWS_ACCESS_KEY_ID=id": "set both",
		"":                     "no S3 credentials",

		"AWS_CONFIG_FILE=" + loggedOut + " HOME=" + dir: "aws sso login",
		"AWS_CONFIG_FILE=" + noHelper:                   "/absent/helper",

		"AWS_CONFIG_FILE=/dev/null":                           "no S3 credentials",
		"AWS_CONFIG_FILE= AWS_SHARED_CREDENTIALS_FILE= HOME=": "no S3 credentials",
	} {
		t.Run(variables, func(t *testing.T) {
			for _, variable := range os.Environ() {
				if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
					t.Setenv(name, "")
				}
			}
			t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			t.Setenv("AWS_CONFIG_FILE", config)
			t.Setenv("AWS_SHARED_CREDENTIALS_FILE", keys)
			for variable := range strings.FieldsSeq(variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			s, err := loadSettings()
			got := fmt.Sprint(err)
			if err == nil {
				got = fmt.Sprintf("%s [%s] %s", s.endpoint, s.region, must(s.credentials.GetWithContext(nil)).AccessKeyID)
			}
			if !strings.Contains(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
