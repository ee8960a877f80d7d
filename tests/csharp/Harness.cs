// Runs every public static method of the classes named *Tests, or those whose names hold an
// argument. TEST_SUITE gives another ending than Tests.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using System.Threading;
using Roam;

static class Harness
{
    const double PatienceSeconds = 30;

    static readonly List<Actor> actors = new List<Actor>();
    static readonly Stopwatch clock = Stopwatch.StartNew();
    static double lastFrame;

    static double Now => clock.Elapsed.TotalSeconds;

    // What run.sh has set up.
    public static string Given(string name) => Environment.GetEnvironmentVariable("TEST_" + name);

    public static void Check(bool truth, string what)
    {
        if (!truth) throw new Exception("not true: " + what);
    }

    public static void Equal<T>(T actual, T expected) =>
        Check(Equals(actual, expected), $"{actual} is {expected}");

    public static void Near(double actual, double expected, double within) =>
        Check(Math.Abs(actual - expected) <= within, $"{actual} is within {within} of {expected}");

    public static T Throws<T>(Action action) where T : Exception
    {
        try { action(); }
        catch (T exception) { return exception; }
        throw new Exception($"no {typeof(T).Name} was thrown");
    }

    public static void Add(Actor actor) => actors.Add(actor);
    public static void Remove(Actor actor) => actors.Remove(actor);

    public static void Frame()
    {
        Thread.Sleep(8);
        for (int i = 0; i < actors.Count; i++) actors[i].Client.Update(actors[i].Input);
        double now = Now;
        StandIn.Frame((float)Math.Min(now - lastFrame, 0.1));
        lastFrame = now;
    }

    public static void Await(string what, Func<bool> condition)
    {
        for (double end = Now + PatienceSeconds; !condition(); Frame())
            if (Now > end) throw new Exception("never true: " + what);
    }

    // The bytes that this thread allocates in frames that last for 20 of a client's snapshots. A
    // first round lets the runtime compile everything.
    public static long BytesAllocated(RoamClient client, Action eachFrame)
    {
        long before = 0;
        for (int round = 0; round < 2; round++)
        {
            ulong end = client.Figures.Snapshots + (round == 0 ? 5u : 20u);
            Func<bool> done = () =>
            {
                eachFrame();
                return client.Figures.Snapshots >= end;
            };
            before = GC.GetAllocatedBytesForCurrentThread();
            Await("snapshots come", done);
        }
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }

    public static string Run(string program, string arguments)
    {
        var start = new ProcessStartInfo(program, arguments)
        {
            UseShellExecute = false, RedirectStandardOutput = true,
        };
        using (Process process = Process.Start(start))
        {
            string output = process.StandardOutput.ReadToEnd();
            process.WaitForExit();
            Check(process.ExitCode == 0, $"{program} {arguments} succeeds\n{output}");
            return output.Trim();
        }
    }

    public static string Roam(string arguments) => Run(Given("ROAM"), arguments);

    static bool Passes(MethodInfo test)
    {
        string title = test.Name.Replace('_', ' ');
        try
        {
            test.Invoke(null, null);
            Console.WriteLine($"{Now,6:F1} s  ok  {title}");
            return true;
        }
        catch (TargetInvocationException failure)
        {
            Console.WriteLine($"FAILED  {title}\n{failure.InnerException}");
            foreach (Actor actor in actors) Console.WriteLine($"  {actor}");
            foreach (string line in StandIn.Log) Console.WriteLine($"  {line}");
            return false;
        }
        finally
        {
            foreach (Actor actor in actors)
                actor.Client.Leave();
            foreach (Actor actor in actors)
                using (actor.Client) actor.Client.LeaveAndWait(TimeSpan.FromSeconds(5));
            actors.Clear();
            StandIn.EmptyScene();
        }
    }

    static int Main(string[] only)
    {
        bool[] results = typeof(Harness).Assembly.GetTypes()
            .Where(type => type.Name.EndsWith(Given("SUITE") ?? "Tests"))
            .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
            .Where(
                test => only.Length == 0 || only.Any($"{test.DeclaringType}.{test.Name}".Contains))
            .Select(Passes).ToArray();
        int failed = results.Count(passed => !passed);
        Console.WriteLine($"csharp: {results.Length - failed} passed, {failed} failed");
        return failed > 0 || results.Length == 0 ? 1 : 0;
    }
}
