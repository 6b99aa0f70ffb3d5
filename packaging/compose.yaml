# A group of three on one Docker host. It has not been run, for want of a Docker engine.
#
#   openssl rand -hex 32 >group-secret; openssl rand -hex 16 >password
#   docker compose up --build
#
# The containers' user must be able to read the two files. Clients belong on the same network, since
# the nodes name each other as a, b and c.
name: sheaf

x-node: &node
  build: ..
  restart: unless-stopped
  secrets: [group-secret, password]
  environment:
    SHEAF_GROUP_SECRET_FILE: /run/secrets/group-secret
    SHEAF_REQUIREPASS_FILE: /run/secrets/password

services:
  a:
    <<: *node
    command: [--members, "a:6379,b:6379,c:6379", --announce, "a:6379"]
    volumes: ["a:/data"]
  b:
    <<: *node
    command: [--members, "a:6379,b:6379,c:6379", --announce, "b:6379"]
    volumes: ["b:/data"]
  c:
    <<: *node
    command: [--members, "a:6379,b:6379,c:6379", --announce, "c:6379"]
    volumes: ["c:/data"]

volumes: { a: {}, b: {}, c: {} }

secrets:
  group-secret: { file: group-secret }
  password: { file: password }
