package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
)

// A setting that is marked Secret, say requirepass, can be given in three more
// ways: requirepass-file, $SHEAF_REQUIREPASS and $SHEAF_REQUIREPASS_FILE.

const (
	fileSuffix     = "-file"
	maxSecretBytes = 16 << 10
)

// A source is where a secret is kept, if not among the settings: a file or a variable.
type source struct {
	file, variable string
	held           string // when it was last read
}

func (s source) String() string { return cmp.Or(s.file, "$"+s.variable) }

// setSource replaces the map, which published Settings share. The zero source is none.
func (s *Settings) setSource(name string, from source) {
	if from == s.secretSources[name] {
		return
	}
	sources := map[string]source{}
	maps.Copy(sources, s.secretSources)
	if sources[name] = from; from == (source{}) {
		delete(sources, name)
	}
	s.secretSources = sources
}

// withSecretFiles puts the row for its file after each secret.
func withSecretFiles(subjects []Subject) []Subject {
	for i, subject := range subjects {
		var rows []Setting
		for _, row := range subject.Settings {
			if rows = append(rows, row); row.Secret {
				rows = append(rows, secretFileRow(row.Name))
			}
		}
		subjects[i].Settings = rows
	}
	return subjects
}

func secretFileRow(secret string) Setting {
	return Setting{
		Name: secret + fileSuffix, Fixed: true, Path: true,
		Help: fmt.Sprintf("File that holds %s, which may also be in $%s", secret, variableFor(secret)),
		field: field{
			func(s *Settings) string { return s.secretSources[secret].file },
			func(s *Settings, path string) error { s.setSource(secret, source{file: path}); return nil },
		},
	}
}

func variableFor(name string) string {
	return "SHEAF_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// ReadEnvironment takes secrets, or the names of their files, from the environment.
// An empty one is an error, since it is likelier a slip than a wish for no password.
func (s *Startup) ReadEnvironment() error {
	for _, setting := range Table {
		if !setting.Secret {
			continue
		}
		variable, fileVariable := variableFor(setting.Name), variableFor(setting.Name+fileSuffix)
		secret, hasSecret := os.LookupEnv(variable)
		path, hasPath := os.LookupEnv(fileVariable)
		switch {
		case hasSecret && hasPath:
			return fmt.Errorf("both $%s and $%s are set; keep one", variable, fileVariable)
		case hasSecret && secret == "":
			return fmt.Errorf("$%s is empty; give it a value or unset it", variable)
		case hasPath && path == "":
			return fmt.Errorf("$%s is empty; give it a value or unset it", fileVariable)
		case hasPath:
			s.Settings.setSource(setting.Name, source{file: path})
		case hasSecret:
			if err := s.Apply(setting.Name, secret); err != nil {
				return fmt.Errorf("$%s: %w", variable, err)
			}
			s.Settings.setSource(setting.Name, source{variable: variable, held: secret})
		}
	}
	return nil
}

// LoadSecrets reads the secrets that are kept in files. A file that has not changed
// does not undo a CONFIG SET, and a pipe is read only once.
func (s *Settings) LoadSecrets() error {
	for name, from := range s.secretSources {
		if info, err := os.Stat(from.file); from.file == "" || from.held != "" && err == nil && !info.Mode().IsRegular() {
			continue
		}
		secret, err := ReadSecret(from.file)
		if err == nil && secret != from.held {
			err = Lookup(name).Set(s, secret)
			s.setSource(name, source{file: from.file, held: secret})
		}
		if err != nil {
			return fmt.Errorf("%s%s: %w", name, fileSuffix, err)
		}
	}
	return nil
}

// ReadSecret returns the one line that a file holds, without its line ending.
func ReadSecret(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxSecretBytes+1))
	secret := strings.Trim(strings.TrimPrefix(string(content), byteOrderMark), "\r\n")
	switch {
	case err != nil:
		return "", err
	case len(content) > maxSecretBytes:
		err = fmt.Errorf("is longer than %d KiB", maxSecretBytes>>10)
	case secret == "":
		err = errors.New("is empty")
	case strings.ContainsAny(secret, "\r\n\x00"):
		err = errors.New("must hold the secret alone, as one line of UTF-8 text")
	default:
		return secret, nil
	}
	return "", fmt.Errorf("%s %w", path, err)
}
