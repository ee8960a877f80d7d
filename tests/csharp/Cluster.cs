using System;
using System.Diagnostics;
using static Harness;

// A cluster for a world that a test has written, on ports that run.sh found free.
sealed class Cluster : IDisposable
{
    readonly Process up;

    public Cluster(string world)
    {
        up = Process.Start(new ProcessStartInfo(Given("ROAM"),
            $"up --world {world} --spaces 1 --data \"{Given("SCRATCH")}/spare\" --http-port 0 " +
            $"--monitor-port 0 --port {Given("SPARE_PORT")} " +
            $"--redis-port {Given("SPARE_REDIS_PORT")}")
        {
            UseShellExecute = false, RedirectStandardOutput = true,
        });
        for (string line = ""; !line.StartsWith("ready"); Check(line != null, "roam up is ready"))
            line = up.StandardOutput.ReadLine();
    }

    public string Address => "127.0.0.1:" + Given("SPARE_PORT");

    public void Dispose()
    {
        Run("bash", $"-c \"kill {up.Id}\"");
        up.WaitForExit();
    }
}
