# frozen_string_literal: true

# The drivers for Ruby; ../foreman_test.go has their protocol. Arguments: library, role.

require 'net/http'
require 'redis'
require 'sidekiq'

PASSWORD = ENV.fetch('SHEAF_PASSWORD')
SENTINELS = ENV.fetch('SHEAF_NODES').split(',').map do |node|
  host, port = node.split(':')
  { host: host, port: Integer(port), password: PASSWORD }
end
CONNECTION = { url: 'redis://mymaster', sentinels: SENTINELS, role: :master, password: PASSWORD }.freeze

Redis.silence_deprecations = true
Sidekiq.logger.level = :warn

def ask(path)
  Net::HTTP.get_response(URI("http://#{ENV.fetch('SHEAF_FOREMAN')}/#{path}")).tap(&:value).body
end

def forever
  loop do
    yield
  rescue StandardError => e
    warn e.inspect
    sleep 0.1
  end
end

# Leases through the client's own way to send any command.
class PlainDriver
  def initialize(connection = CONNECTION)
    @client = Redis.new(connection)
  end

  def push(job)
    @client.rpush('jobs', job)
  end

  def work
    forever do
      _key, leases = @client.call('BLLEASE', 1, 1, 'jobs', 'LEFT', 3000)
      leases&.each do |receipt, job, _tries|
        ask("run/#{job}/0")
        @client.call('LACK', 'jobs', receipt)
      end
    end
  end
end

# The same, in a cluster.
class ClusterDriver < PlainDriver
  def initialize
    super({ cluster: SENTINELS.map { |node| node.slice(:host, :port) }, password: PASSWORD })
  end
end

# Sidekiq's own program runs the workers, and loads this file for the job.
class SidekiqDriver
  include Sidekiq::Job

  def push(job)
    self.class.perform_async(job)
  end

  def work
    exec 'sidekiq', '--concurrency', '4', '--require', File.expand_path(__FILE__)
  end

  def perform(job)
    ask("run/#{job}/0")
  end
end

Sidekiq.configure_client { |config| config.redis = CONNECTION.dup }
Sidekiq.configure_server { |config| config.redis = CONNECTION.dup }

if $PROGRAM_NAME == __FILE__
  library, role = ARGV
  drivers = { 'redis-rb' => PlainDriver, 'redis-rb-cluster' => ClusterDriver, 'sidekiq' => SidekiqDriver }
  driver = drivers.fetch(library).new
  driver.work if role == 'work'
  forever do
    job = ask('next')
    driver.push(job)
    ask("accepted/#{job}")
  end
end
