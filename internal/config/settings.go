// Package config holds Sheaf's settings. One table describes them all, and
// drives the flags, the configuration file, CONFIG and the reference page.
//
// Each subject has a file with its part of Settings and its rows of the table.
// This file lists the subjects.
package config

// Settings is the value of every setting. A published Settings never changes.
type Settings struct {
	networkSettings
	accessSettings
	encryptionSettings
	durabilitySettings
	groupSettings
	migrationSettings
	replicaSettings
	memorySettings
	clientsSettings
	scriptsSettings
	encodingsSettings
	notificationsSettings
	diagnosticsSettings
	processSettings

	// File is the absolute path of the configuration file, if there is one.
	File          string
	secretSources map[string]source // by the name of the secret
}

// Subjects has the table's rows, in the order of the help and the manual.
var Subjects = withSecretFiles([]Subject{
	{"Network", networkRows},
	{"Access", accessRows},
	{"TLS", encryptionRows},
	{"Durability", durabilityRows},
	{"Groups", groupRows},
	{"Redis's files", migrationRows},
	{"Following a Redis", replicaRows},
	{"Keys and memory", memoryRows},
	{"Clients", clientsRows},
	{"Scripts", scriptsRows},
	{"Encodings", encodingsRows},
	{"Keyspace notifications", notificationsRows},
	{"Diagnostics", diagnosticsRows},
	{"The process", processRows},
})

// Defaults returns the settings of a server started with no flags.
func Defaults() Settings { return defaults }

var defaults = func() (s Settings) {
	for _, setting := range Table {
		if err := setting.Set(&s, setting.Default); err != nil {
			panic("config: the default of " + setting.Name + ": " + err.Error())
		}
	}
	return s
}()
